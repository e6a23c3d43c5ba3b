// Requests to the server. The actions are the routes in actions.py.

const MAX_KEEPALIVE_BYTES = 15000;

// The token is kept in this origin's storage, which other ports of the host can't read.
const url = new URL(location.href);
const token = url.searchParams.get("token");
if (token) {
  localStorage.setItem("token", token);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

let lastSequenceNumber = 0;

/** Returns a number greater than that of any earlier request from this browser. */
export function createSequenceNumber() {
  lastSequenceNumber = Math.max(lastSequenceNumber + 0.001, Date.now());
  return lastSequenceNumber;
}

/**
 * Returns the JSON response to `action`, or null if the server does not answer.
 * If the action fails, the response has `failed`, and the error as `html`.
 * @param {string} action
 * @param {object} parameters
 * @returns {Promise<any>}
 */
export async function callAction(action, parameters) {
  const body = JSON.stringify(parameters);
  const offlineAlert = document.getElementById("_offline") ?? { hidden: true };
  try {
    const response = await fetch(`/_/do/${action}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        "X-Fileslab-Token": localStorage.getItem("token") ?? "",
      },
      body,
      // A small save goes through even if the page is being closed.
      keepalive: action === "save" && body.length < MAX_KEEPALIVE_BYTES,
    });
    offlineAlert.hidden = response.ok;
    return response.ok ? await response.json() : null;
  } catch {
    offlineAlert.hidden = false;
    return null;
  }
}

/**
 * Shows the HTML that `action` returns in `element`, and returns whether the action succeeded.
 * @param {Element} element
 * @param {string} action
 * @param {object} parameters
 */
export async function loadInto(element, action, parameters) {
  const response = await callAction(action, parameters);
  if (response) element.innerHTML = response.html;
  return Boolean(response && !response.failed);
}
