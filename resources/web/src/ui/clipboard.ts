import { note } from "./toasts";

function clipboard(): Clipboard {
  if (!navigator.clipboard) throw new Error("The browser opens its clipboard only over HTTPS.");
  return navigator.clipboard;
}

export async function copy(text: string, said = "Copied"): Promise<void> {
  await clipboard().writeText(text);
  note(said);
}

/** For the user's own paste alone; no program's request leads here. */
export async function readClipboard(): Promise<string | File[]> {
  const files = [];
  for (const item of await clipboard().read()) {
    if (item.types.includes("text/plain")) return (await item.getType("text/plain")).text();
    const type = item.types.find((each) => each.startsWith("image/"));
    if (type) files.push(new File([await item.getType(type)], type.replace("/", ".")));
  }
  return files;
}
