// Keeps a record in the tab's own storage. A session that did not write it gets it back before it may replace it.

import { getStorageKeys, readPendingRecords, setStorageState } from "./storage.js";

export default function ({ data, setTriggerValue }) {
  const [key, writer] = getStorageKeys(data.name);
  try {
    if (readPendingRecords(data)) return;
    setStorageState("ready");
    if (data.is_read_only) return;
    if (data.record) {
      sessionStorage.removeItem(key); // If the new one does not fit, the old one must not come back.
      sessionStorage.setItem(writer, data.session);
      sessionStorage.setItem(key, data.record);
    } else {
      for (const each of [key, writer]) sessionStorage.removeItem(each);
    }
  } catch {
    setStorageState("ready");
    if (data.record && !window.dtreeStorageFailed) setTriggerValue("event", {});
    window.dtreeStorageFailed ||= !!data.record;
  }
}
