// What Streamlit's own script calls while it loads. Without these, Chrome before 122 and Safari before 18.4 stay blank.

{
  const define = (target, name, value) => name in target || Object.defineProperty(target, name, { value, writable: true, configurable: true });
  const iteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([].keys()));

  define(iteratorPrototype, "toArray", function () {
    return [...this];
  });
  define(Array.prototype, "toSorted", function (compare) {
    return [...this].sort(compare);
  });
  define(AbortSignal, "timeout", (milliseconds) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(new DOMException("The signal timed out.", "TimeoutError")), milliseconds);
    return controller.signal;
  });

  // Streamlit's patterns with the flag "v" have the same meaning with the flag "u".
  if (!("unicodeSets" in RegExp.prototype)) {
    const replaceFlag = ([pattern, flags]) => [pattern, flags?.replace("v", "u")];
    window.RegExp = new Proxy(RegExp, {
      construct: (target, args, newTarget) => Reflect.construct(target, replaceFlag(args), newTarget),
      apply: (target, _, args) => target(...replaceFlag(args)),
    });
  }
}
