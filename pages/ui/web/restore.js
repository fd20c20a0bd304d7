// Sends the tab's records to a session that did not write them.

import { readPendingRecords, setStorageState } from "./storage.js";

export default function ({ data, setTriggerValue }) {
  try {
    const records = readPendingRecords(data);
    if (!records) return;
    setStorageState("restoring");
    setTriggerValue("event", records);
  } catch {
    // Storage is blocked, so there are no records. keeper.js reports the failure.
  }
}
