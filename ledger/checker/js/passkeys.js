// Passkeys, and their WebAuthn assertions.

const P256_KEY_BYTES = 91;
const USER_PRESENT_AND_VERIFIED = 0b101;
const ES256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const RS256 = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };

function toBase64Url(bytes) {
  const standard = btoa(String.fromCharCode(...bytes));
  return standard.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** WebAuthn writes an ECDSA signature in DER, and WebCrypto takes its two numbers as 32 bytes each. */
function rawEcdsaSignature(der) {
  const firstEnd = 4 + der[3];
  const numbers = [der.subarray(4, firstEnd), der.subarray(firstEnd + 2)].map((bytes) => BigInt(`0x0${toHex(bytes)}`));
  const integers = numbers.map((number) => {
    const digits = number.toString(16).padStart(2 * (Math.floor(number.toString(2).length / 8) + 1), "0");
    return concat([0x02, digits.length / 2], fromHex(digits));
  });
  const encodedAgain = concat([0x30, integers[0].length + integers[1].length], ...integers);
  ensure(toHex(encodedAgain) === toHex(der), "the signature is not in DER");
  return fromHex(numbers.map((number) => number.toString(16).padStart(64, "0")).join(""));
}

async function parsePasskey(text) {
  const match = /^passkey:([a-z0-9_.-]{1,253}):([A-Za-z0-9_-]+)$/.exec(text);
  ensure(match, "A passkey has the form passkey:HOST:KEY.");
  const [, host, encoded] = match;
  const bytes = fromBase64(encoded.replaceAll("-", "+").replaceAll("_", "/"));
  const algorithm = bytes.length === P256_KEY_BYTES ? ES256 : RS256;
  const publicKey = await crypto.subtle.importKey("spki", bytes, algorithm, true, ["verify"]);
  const standard = new Uint8Array(await crypto.subtle.exportKey("spki", publicKey));
  ensure(toBase64Url(standard) === encoded, "The passkey is not in its standard spelling.");
  ensure(algorithm === ES256 || isWithin(publicKey.algorithm.modulusLength, 2048, 4096), "The key has the wrong size.");

  async function verify(signature, message, assertion) {
    const [authenticatorData, clientData] = [assertion.authenticator_data, assertion.client_data].map(fromHex);
    const client = JSON.parse(fromUtf8(clientData));
    const isForThis =
      client.type === "webauthn.get" &&
      client.challenge === toBase64Url(await sha256(message)) &&
      isText(client.origin) &&
      /^https?:\/\/([^:/]+)(:[0-9]+)?$/.exec(client.origin)?.[1] === host &&
      client.crossOrigin !== true;
    const isByItsHolder =
      authenticatorData.length >= 37 &&
      toHex(authenticatorData.subarray(0, 32)) === (await sha256Hex(host)) &&
      (authenticatorData[32] & USER_PRESENT_AND_VERIFIED) === USER_PRESENT_AND_VERIFIED;
    if (!isForThis || !isByItsHolder) return false;
    const value = algorithm === ES256 ? rawEcdsaSignature(signature) : signature;
    return crypto.subtle.verify(algorithm, publicKey, value, concat(authenticatorData, await sha256(clientData)));
  }
  return { text, encoded, verify };
}
