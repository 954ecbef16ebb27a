// Gives each command a button that copies it.

async function copyCommand(code, copyButton) {
  let outcome = "Copied";
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // A page that is served over plain HTTP has no clipboard object.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) outcome = "Press Ctrl+C";
  }
  copyButton.textContent = outcome;
  announce(outcome);
}

function addCopyButton(command) {
  const code = command.querySelector("code");
  const copyButton = button("copy", "Copy", () => copyCommand(code, copyButton));
  copyButton.addEventListener("blur", () => (copyButton.textContent = "Copy"));
  command.append(copyButton);
  return command;
}

function commandElement(text) {
  return addCopyButton(element("div", "command", nameElement("code", text)));
}
