// Touch, which xterm.js leaves out: a drag scrolls and coasts, and a long press selects.

import type { Terminal } from "@xterm/xterm";

const LONG_PRESS_MS = 450;
const SLOP_PIXELS = 8;
const COAST_MS = 325; // for the speed to fall to about a third
const SLOWEST = 0.05; // pixels a millisecond

export function handleTouch(terminal: Terminal, host: HTMLElement, signal: AbortSignal): void {
  let gesture: "tap" | "scroll" | "select" | undefined;
  let start: PointerEvent;
  let last: PointerEvent;
  let word = { from: 0, to: 0 };
  let [speed, unscrolled, pressTimer, coastFrame] = [0, 0, 0, 0];

  const screen = () => host.querySelector(".xterm-screen") as HTMLElement;

  /** Counted from the first cell of the history. */
  function cellAt({ clientX, clientY }: PointerEvent): number {
    const box = screen().getBoundingClientRect();
    const index = (share: number, cells: number) =>
      Math.max(0, Math.min(Math.floor(share * cells), cells - 1));
    const row = index((clientY - box.top) / box.height, terminal.rows);
    const column = index((clientX - box.left) / box.width, terminal.cols);
    return (terminal.buffer.active.viewportY + row) * terminal.cols + column;
  }

  function selectThrough(cell: number): void {
    const [from, to] = [Math.min(word.from, cell), Math.max(word.to, cell)];
    terminal.select(from % terminal.cols, Math.floor(from / terminal.cols), to - from + 1);
  }

  function selectWord(): void {
    const { cols, buffer } = terminal;
    const isText = (at: number) => {
      const cell = at >= 0 && buffer.active.getLine(Math.floor(at / cols))?.getCell(at % cols);
      return cell && (cell.getChars().trim() || cell.getWidth() === 0);
    };
    gesture = "select";
    word = { from: cellAt(start), to: cellAt(start) };
    while (isText(word.from - 1)) word.from--;
    while (isText(word.to + 1)) word.to++;
    selectThrough(word.from);
  }

  function scroll(pixels: number): void {
    unscrolled += pixels / (screen().offsetHeight / terminal.rows);
    const lines = Math.trunc(unscrolled);
    unscrolled -= lines;
    if (terminal.buffer.active.type === "normal" && terminal.modes.mouseTrackingMode === "none") {
      terminal.scrollLines(lines);
      return;
    }
    // The program does the scrolling, and xterm.js knows how to tell it of a wheel.
    const { clientX, clientY } = start;
    const turn = { clientX, clientY, deltaY: Math.sign(lines), deltaMode: 1, bubbles: true };
    for (let n = Math.abs(lines); n > 0; n--) screen().dispatchEvent(new WheelEvent("wheel", turn));
  }

  function coast(since: number): void {
    coastFrame = requestAnimationFrame((now) => {
      const elapsed = Math.max(0, now - since);
      speed *= Math.exp(-elapsed / COAST_MS);
      if (Math.abs(speed) < SLOWEST || !host.offsetHeight) return;
      scroll(speed * elapsed);
      coast(now);
    });
  }

  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, () => cancelAnimationFrame(coastFrame), { capture: true, signal });
  }
  host.onpointerdown = (event) => {
    if (event.pointerType !== "touch") return;
    clearTimeout(pressTimer);
    start = last = event;
    gesture = event.isPrimary ? "tap" : undefined;
    if (gesture) pressTimer = setTimeout(selectWord, LONG_PRESS_MS);
  };
  host.onpointermove = (event) => {
    if (!gesture || !event.isPrimary) return;
    const distance = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY);
    if (gesture === "tap" && distance > SLOP_PIXELS) {
      clearTimeout(pressTimer);
      gesture = "scroll";
    }
    if (gesture === "select") selectThrough(cellAt(event));
    if (gesture !== "scroll") return;
    const pixels = last.clientY - event.clientY;
    speed = pixels / Math.max(event.timeStamp - last.timeStamp, 8);
    last = event;
    scroll(pixels);
  };
  host.onpointercancel = () => {
    clearTimeout(pressTimer);
    gesture = undefined;
  };
  host.addEventListener("touchend", (event) => {
    clearTimeout(pressTimer);
    // Otherwise the click that follows would clear the selection.
    if (gesture === "select") event.preventDefault();
    if (gesture === "scroll" && event.timeStamp - last.timeStamp < 100) coast(performance.now());
    gesture = undefined;
  });
  // Or the browser starts a fling of its own, which swallows the next tap.
  host.addEventListener("touchmove", (event) => {
    const sideways =
      Math.abs(last.clientX - start.clientX) > Math.abs(last.clientY - start.clientY);
    if (gesture === "select" || (gesture === "scroll" && !sideways)) event.preventDefault();
  });
  const keepFromSystem = (event: Event) => {
    if (!gesture) return;
    event.preventDefault();
    event.stopPropagation();
  };
  host.addEventListener("contextmenu", keepFromSystem, { capture: true });
}
