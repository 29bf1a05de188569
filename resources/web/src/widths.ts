// Character widths that agree with the daemon's screen model; xterm.js's own date from 2010.

import type { IUnicodeHandling, IUnicodeVersionProvider } from "@xterm/xterm";
import { eastAsianWidth } from "get-east-asian-width";

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}\p{Zl}\p{Zp}\u1160-\u11ff\ud7b0-\ud7ff]/u;
const known = new Map<number, 0 | 1 | 2>();

function wcwidth(codePoint: number): 0 | 1 | 2 {
  if (codePoint < 0x300) return codePoint < 0x20 || (codePoint >= 0x7f && codePoint < 0xa0) ? 0 : 1;
  let width = known.get(codePoint);
  if (width === undefined) {
    const isFlagHalf = codePoint >= 0x1f1e6 && codePoint <= 0x1f1ff;
    if (ZERO_WIDTH.test(String.fromCodePoint(codePoint))) width = 0;
    else width = isFlagHalf ? 2 : eastAsianWidth(codePoint);
    known.set(codePoint, width);
  }
  return width;
}

const provider: IUnicodeVersionProvider = {
  version: "va",
  wcwidth,
  // xterm.js packs these as the width, shifted left once, and a bit for "joins the one before".
  charProperties(codePoint, preceding) {
    const width = wcwidth(codePoint);
    const widthBefore = (preceding >> 1) & 3;
    return width === 0 && widthBefore > 0 ? (widthBefore << 1) | 1 : width << 1;
  },
};

export function useModelWidths(unicode: IUnicodeHandling): void {
  unicode.register(provider);
  unicode.activeVersion = provider.version;
}
