// A path field that completes folder names as you type, and offers the workspaces while empty.

import { call } from "../daemon/api";
import { workspaces } from "../daemon/catalog";
import { causeOf, shortPath } from "../wording";
import { button, fill, h } from "./dom";
import { textInput } from "./forms";

interface Listing {
  parent: string | null;
  folders: { name: string; path: string }[];
  more: boolean;
}

const noneAt = (path: string) =>
  /(^~?|[/\\])$/.test(path) ? "No folders in here." : "No folder matches.";

export function directoryPicker(placeholder: string, { offerWorkspaces = true } = {}) {
  const input = textInput({ placeholder, oninput: list });
  const folders = h("div", { className: "folders", role: "group", ariaLabel: "Folders" });
  // A path copied from a file manager or a shell often comes in quotes.
  const typed = () => input.value.trim().replace(/^(["'])(.*)\1$/, "$2");

  function entry(label: string, path: string, name: "folder" | "up" = "folder") {
    const enter = () => {
      input.value = shortPath(path);
      input.focus();
      return list();
    };
    return Object.assign(button(label, enter, "", name), { tabIndex: -1 });
  }

  async function list(): Promise<void> {
    const path = typed();
    const known = (offerWorkspaces && !path ? workspaces.value : []).map((each) =>
      entry(shortPath(each.path), `${each.path}/`),
    );
    const entries = await call<Listing>("GET", `directories?${new URLSearchParams({ path })}`).then(
      (listing) => [
        ...known,
        Boolean(path) && listing.parent && entry("Parent folder", listing.parent, "up"),
        ...listing.folders.map((folder) => entry(folder.name, folder.path)),
        !known.length && !listing.folders.length && h("small", {}, noneAt(path)),
        listing.more && h("small", {}, "There are more; type the start of a name."),
      ],
      (error) => [h("small", {}, causeOf(error))],
    );
    if (path === typed()) fill(folders, ...entries);
  }

  const element = h("div", "picker", input, folders);
  folders.tabIndex = 0;
  element.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [input, ...folders.querySelectorAll("button")];
    stops[Math.max(0, stops.indexOf(event.target as HTMLInputElement)) + step]?.focus();
  };
  list();
  const path = () => (/^(~|[/\\]|[a-z]:|$)/i.test(typed()) ? typed() : `~/${typed()}`);
  return { element, input, path };
}
