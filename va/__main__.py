from va.cli.main import main

main()
