"""The model API bridge: a client of any dialect on a provider of any dialect.

Without I/O:
    model, dialects/      the neutral model, and a decoder and an encoder for each dialect
    prepare               a client's request to the provider's, by way of
                          history, tools, signatures and quirks, or of passthrough
    relay                 the provider's reply to the client's, by way of sse and assembler

With I/O:
    call                  one call, from the request body to the last byte of the reply
    upstream, streaming   HTTP to providers, and the flow of a stream
    worker                the thread and the process that handle large bodies
"""
