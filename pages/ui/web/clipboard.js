// Over plain http a browser has no navigator.clipboard, which Streamlit's copy buttons call.

navigator.clipboard ??= {
  async writeText(text) {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    window.addEventListener("copy", fill, true);
    const isCopied = document.execCommand("copy");
    window.removeEventListener("copy", fill, true);
    if (!isCopied) throw new Error("The browser refused to copy.");
  },
};
