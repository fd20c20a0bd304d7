// The records in the tab's sessionStorage. Each has a second item with the id of the session that wrote it.

const RECORD_NAMES = ["files", "choices"];

export function getStorageKeys(name) {
  return [`dtree-lab:${name}`, `dtree-lab:${name}:session`];
}

// Returns all records by name if another session wrote any of them and this one has not received them; otherwise null.
export function readPendingRecords({ session, restored }) {
  if (restored) return null;
  const items = RECORD_NAMES.map((name) => [name, ...getStorageKeys(name).map((key) => sessionStorage.getItem(key))]);
  const isPending = items.some(([, record, writer]) => record && writer !== session);
  return isPending ? Object.fromEntries(items.map(([name, record]) => [name, record ?? ""])) : null;
}

// page.css shows a waiting message for "restoring", and shows a request for a file only for "ready".
export function setStorageState(state) {
  for (const name of ["restoring", "ready"]) document.documentElement.classList.toggle(`dt-storage-${name}`, name === state);
}
