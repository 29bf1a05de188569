// Keeps xterm.js from answering the child's queries, since the daemon has answered them already.

import type { IParser } from "@xterm/xterm";

const CSI_QUERIES = [
  { final: "c" },
  { prefix: ">", final: "c" },
  { final: "n" },
  { prefix: "?", final: "n" },
  { prefix: ">", final: "q" },
  { intermediates: "$", final: "p" },
  { prefix: "?", intermediates: "$", final: "p" },
];
const COLOUR_COMMANDS = [4, 10, 11, 12];

export function silenceQueries(parser: IParser): void {
  for (const query of CSI_QUERIES) parser.registerCsiHandler(query, () => true);
  parser.registerDcsHandler({ intermediates: "$", final: "q" }, () => true);
  for (const command of COLOUR_COMMANDS) {
    parser.registerOscHandler(command, (data) => data.includes("?"));
  }
}
