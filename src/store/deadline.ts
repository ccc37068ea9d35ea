/** Longer than the drivers' own timeouts, whose errors say more. */
const DEADLINE_SECONDS = 8;

/** A frozen server neither answers nor hangs up. */
export function withDeadline<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${DEADLINE_SECONDS} s`)), DEADLINE_SECONDS * 1000);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
