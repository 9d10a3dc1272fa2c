// Passkeys. A form with `data-ceremony` is sent to its action, which answers with WebAuthn's options. The passkey's
// answer then goes to `data-finish`, with the form's fields again.

const CEREMONIES = {
  create: (options) => navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) }),
  get: (options) => navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) }),
};

async function post(url, fields) {
  const response = await fetch(url, { method: "POST", body: fields, headers: { Accept: "application/json" } });
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Error(`the viewer did not answer (error ${response.status}). Reload the page to see what was recorded`);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.problem.detail);
  return answer;
}

async function runCeremony(form, fields) {
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) {
    throw new Error("passkeys need HTTPS or localhost, and a browser of 2025 or later");
  }
  const options = await post(form.action, fields);
  const credential = await CEREMONIES[form.dataset.ceremony](options);
  fields.set("credential", JSON.stringify(credential));
  return post(form.dataset.finish, fields);
}

function show(element, text) {
  element.querySelector("[data-text]").textContent = text;
  element.hidden = false;
  element.focus();
}

function sentenceFor(error) {
  if (error.name === "NotAllowedError") return "The passkey was not used, so nothing has changed.";
  return `${error.message[0].toUpperCase()}${error.message.slice(1).replace(/\.$/, "")}.`;
}

// Back may restore a page that was left while busy.
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    document.querySelectorAll("form[data-ceremony]").forEach((form) => (form.ariaBusy = "false"));
  }
});

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.ceremony) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  form.querySelector("[role=alert]")?.setAttribute("hidden", ""); // It follows the button, and may not be parsed yet.
  try {
    const answer = await runCeremony(form, new URLSearchParams(new FormData(form, event.submitter)));
    if (answer.next) {
      location.assign(answer.next);
      return; // The form stays busy, so that a second press signs nothing while the next page loads.
    }
    show(document.querySelector("#made"), answer.show);
  } catch (error) {
    show(form.querySelector("[role=alert]"), sentenceFor(error));
  }
  form.ariaBusy = "false";
});
