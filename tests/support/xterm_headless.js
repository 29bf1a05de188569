// Reads one JSON job a line, plays it into a new xterm.js, and prints the terminal's state.

import { createInterface } from "node:readline";
import { Terminal } from "@xterm/headless";
import { useModelWidths } from "../../resources/web/src/widths";

const FLAGS = ["Bold", "Dim", "Italic", "Blink", "Inverse", "Invisible", "Strikethrough", "Overline"];

function colour(isDefault, isRgb, value) {
  return isDefault ? "" : isRgb ? `#${value.toString(16)}` : `${value}`;
}

// Only what can be seen: a blank shows no foreground unless it is inverted or has a line on it.
function style(terminal, cell, isBlank) {
  const linkId = cell.hasExtendedAttrs() ? cell.extended.urlId : 0;
  const link = linkId ? terminal._core._oscLinkService.getLinkData(linkId)?.uri : "";
  const underline = cell.isUnderline() && !link ? `u${cell.getUnderlineStyle()}` : "";
  const background = colour(cell.isBgDefault(), cell.isBgRGB(), cell.getBgColor());
  const marked = underline || cell.isInverse() || cell.isStrikethrough() || cell.isOverline();
  if (isBlank && !marked) return background && `/${background}`;
  const flags = FLAGS.filter((flag) => cell[`is${flag}`]()).join("");
  const foreground = colour(cell.isFgDefault(), cell.isFgRGB(), cell.getFgColor());
  return `${flags}${underline}${foreground}${background && `/${background}`}${link}`;
}

function lines(terminal, buffer, styled) {
  return Array.from({ length: buffer.length }, (_, y) => {
    const line = buffer.getLine(y);
    let text = "";
    let current = "";
    for (let x = 0; x < terminal.cols; x++) {
      const cell = line.getCell(x);
      if (cell.getWidth() === 0 && !cell.getChars()) continue;
      const chars = cell.getChars() || " ";
      const next = styled ? style(terminal, cell, chars === " ") : "";
      text += (next === current ? "" : `«${next}»`) + chars;
      current = next;
    }
    return text.replace(/ +$/, "");
  });
}

async function play({ cols, rows, steps }) {
  const terminal = new Terminal({ cols, rows, scrollback: 20000, allowProposedApi: true });
  terminal.options.windowOptions = { pushTitle: true, popTitle: true };
  useModelWidths(terminal.unicode);
  const events = { title: "", answers: "", bells: 0, clipboard: 0 };
  terminal.onTitleChange((title) => { events.title = title; });
  terminal.onData((data) => { events.answers += data; });
  terminal.onBell(() => { events.bells++; });
  terminal.parser.registerOscHandler(52, () => ++events.clipboard > 0);
  for (const step of steps) {
    if (Array.isArray(step)) terminal.resize(...step);
    else await new Promise((done) => terminal.write(Buffer.from(step, "base64"), done));
  }
  const { active, normal } = terminal.buffer;
  const { coreService, coreMouseService } = terminal._core;
  const state = {
    ...events,
    screen: lines(terminal, active, false).slice(active.baseY),
    text: lines(terminal, normal, false),
    primary: lines(terminal, normal, true),
    wrapped: Array.from({ length: normal.length }, (_, y) => normal.getLine(y).isWrapped),
    alternate: active.type === "alternate" ? lines(terminal, active, true) : null,
    cursor: [active.cursorX, active.cursorY],
    modes: {
      ...terminal.modes,
      cursorHidden: coreService.isCursorHidden,
      cursorStyle: coreService.decPrivateModes.cursorStyle ?? null,
      mouseEncoding: coreMouseService.activeEncoding,
      margins: [terminal._core.buffer.scrollTop, terminal._core.buffer.scrollBottom],
    },
  };
  terminal.dispose();
  return state;
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await play(JSON.parse(line))));
  }
})();
