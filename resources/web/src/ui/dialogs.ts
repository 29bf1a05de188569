import { button, type Child, h, iconButton } from "./dom";
import { form, newId, submitButton } from "./forms";

export function openDialog(title: string, ...content: Child[]): HTMLDialogElement {
  const heading = h("h2", { id: newId() }, title);
  const close = iconButton("close", "Close", () => dialog.close());
  const dialog: HTMLDialogElement = h("dialog", {}, heading, ...content, close);
  dialog.setAttribute("aria-labelledby", heading.id);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** Closes once `action` has succeeded. */
export function formDialog(
  title: string,
  submit: HTMLButtonElement,
  action: () => unknown,
  ...fields: Child[]
): HTMLDialogElement {
  const cancel = button("Cancel", () => dialog.close());
  const finish = async () => {
    await action();
    dialog.close();
  };
  const actions = h("div", "actions", cancel, submit);
  const dialog: HTMLDialogElement = openDialog(title, form(finish, ...fields, actions));
  return dialog;
}

export function confirmFirst(title: string, warning: string, verb: string, action: () => unknown) {
  formDialog(title, submitButton(verb, "danger"), action, h("p", "muted", warning));
}
