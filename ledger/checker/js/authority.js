// The check `authority`: the roster, personal signatures, and which of an item's decisions stand.

const ITEM_DECISIONS = ["score.overridden", "contest.refused", "decision.confirmed"];
const REVIEWER_DECISIONS = [
  ...ITEM_DECISIONS,
  ...["override.dropped", "run.abandoned", "judge.calibrated", "benchmark.approved"],
];
const ROSTER_DECISIONS = ["person.added", "person.removed", "reviewers.required", "decision.voided"];
const ADMIN_DECISIONS = [
  ...ROSTER_DECISIONS,
  ...["hold.placed", "hold.released", "retention.set", "erasure.opened", "key.rotated", "ledger.forked"],
  ...["witness.added", "witness.removed"],
];

function rolesFor(type) {
  if (type === "item.rated") return ["rater"];
  if (REVIEWER_DECISIONS.includes(type)) return ["reviewer", "admin"];
  return ADMIN_DECISIONS.includes(type) ? ["admin"] : null;
}

const parsePersonalKey = ({ scheme, key }) => (scheme === "webauthn" ? parsePasskey(key) : parseKey(key));

class Roster {
  people = new Map();
  reviewers = 1;
  firstAdmin = null;
  #nameOfKey = new Map();
  #askedToLower = null;

  get admins() {
    return [...this.people.values()].filter((person) => person.role === "admin");
  }

  /** Return the roster entry of the event's actor, whose role must suffice. */
  async signer({ type, actor, data }) {
    if (this.people.size === 0) {
      const isFirstAdmin = type === "person.added" && data.name === actor && data.role === "admin";
      ensure(isFirstAdmin, "the roster is empty");
      return { name: actor, role: "admin", keys: { [data.scheme]: await parsePersonalKey(data) } };
    }
    const person = this.people.get(actor);
    ensure(person, `${actor} is not on the roster`);
    ensure(rolesFor(type).includes(person.role), `${actor} is no ${rolesFor(type)[0]}`);
    return person;
  }

  /** Add a person, or their key of the other scheme. `key` is the one that they joined with. */
  async add({ name, role, scheme, key: text }) {
    const key = await parsePersonalKey({ scheme, key: text });
    const known = this.people.get(name);
    if (known && !known.keys[scheme]) {
      ensure(known.role === role, "a second key cannot change a role");
    } else {
      ensure(![...this.people.keys()].map(foldCase).includes(foldCase(name)), "that name is on the roster");
      ensure(role !== "admin" || scheme === "ed25519", "an admin's first key is a passkey");
    }
    ensure((this.#nameOfKey.get(key.encoded) ?? name) === name, "that key has had another name");
    this.#nameOfKey.set(key.encoded, name);
    this.people.set(name, { name, role, key: known?.key ?? key, keys: { ...known?.keys, [scheme]: key } });
    this.firstAdmin ??= this.people.get(name);
  }

  remove(name) {
    ensure(this.people.has(name), "that name is not on the roster");
    ensure(
      this.admins.some((admin) => admin.name !== name),
      "it removes the only admin",
    );
    this.people.delete(name);
  }

  requireReviewers(reviewers, actor) {
    const isSeconded = this.admins.some(({ name }) => name === this.#askedToLower && name !== actor);
    if (reviewers < this.reviewers && this.admins.length > 1 && !isSeconded) {
      this.#askedToLower = actor;
      return;
    }
    this.reviewers = reviewers;
    this.#askedToLower = null;
  }
}

/** One item's appeals and decisions. */
class Decisions {
  standing = [];
  waiting = null;
  /** The item's events so far, other than `item.held`. */
  events = [];

  /** Return the last event that is not another person's rating. */
  latestFor(actor) {
    return this.events.findLast((event) => event.type !== "item.rated" || event.actor === actor);
  }

  get openAppeals() {
    return this.standing.slice(this.standing.findLastIndex((event) => event.type !== "score.contested") + 1);
  }

  get override() {
    return this.standing.findLast((event) => event.type === "score.overridden") ?? null;
  }

  #ensureImpartial(actor) {
    const appellants = this.openAppeals.map((appeal) => foldCase(appeal.actor));
    ensure(!appellants.includes(foldCase(actor)), `${actor} made the appeal`);
  }

  decide(event, roster) {
    this.#ensureImpartial(event.actor);
    if (event.type === "decision.confirmed") {
      const proposal = this.waiting;
      ensure(proposal?.hash === event.data.proposal, "it does not confirm the decision that is waiting");
      ensure(proposal.actor !== event.actor, "it confirms the actor's own decision");
      const proposer = roster.people.get(proposal.actor);
      const isUnchanged = proposer?.role === proposal.signer.role && proposer.key.text === proposal.signer.key.text;
      ensure(isUnchanged, `${proposal.actor} has left the roster`);
      this.#ensureImpartial(proposal.actor);
      proposal.confirmedBy = event.actor;
      this.standing.push(proposal);
      this.waiting = null;
      return;
    }
    ensure(event.type !== "contest.refused" || this.openAppeals.length > 0, "no appeal is open");
    if (roster.reviewers === 2) {
      this.waiting = event;
      return;
    }
    this.standing.push(event);
    this.waiting = null;
  }
}

/** Check the `decision.signed` beside a decision. `latest` is its item's latest event, or null. */
async function ensurePersonSigned(log, event, origin, latest) {
  const signed = log.at(event.type === "key.rotated" ? event.seq - 1 : event.seq + 1);
  ensure(signed?.type === "decision.signed", "it has no signature");
  const { scheme, size, head, signature, assertion } = signed.data;
  const key = event.signer.keys[scheme];
  ensure(key && (scheme === "webauthn") === (assertion !== null), `${event.actor} has no key of that scheme`);
  ensure(scheme === "ed25519" || latest, "a passkey signs only an item's decisions and ratings");
  event.isByPasskey = scheme === "webauthn";
  const first = signed.seq < event.seq ? signed : event;
  const isFresh = size === first.seq && head === first.prev;
  const isEarlier = latest && latest.seq < size && size < first.seq && (log.at(size - 1)?.hash ?? head) === head;
  ensure(isFresh || isEarlier, "it was signed for another place in the log");
  const lines = [
    "scoreledger decision v1",
    log.at(0).hash,
    origin,
    `${size} ${head}`,
    latest?.hash ?? "",
    canonical([event.type, event.v, event.actor, event.run, event.item, event.attachment]),
    canonical(event.stored),
  ];
  const isTrue = await key.verify(fromHex(signature), `${lines.join("\n")}\n`, assertion);
  ensure(isTrue, `the signature is not ${event.actor}'s, or is of something else`);
}

/** Goes through the log in order, and keeps the roster as it stands. */
class AuthorityReplay {
  roster = new Roster();
  hasStarted = false;
  /** Why each decision is unauthorised, by its seq. */
  unauthorised = new Map();
  voided = new Set();
  resets = [];
  /** Events that break the rules of `sequence` which depend on the roster's start. Voiding cures none of them. */
  misplaced = [];

  constructor(log, items) {
    this.log = log;
    this.items = items;
    this.origin = log.at(0).data.origin;
  }

  async read(event) {
    const decisions = this.items.get(event.item)?.decisions;
    if (this.#isMisplaced(event)) this.misplaced.push(event);
    try {
      if (event.isKnown) await this.#apply(event, decisions);
    } catch (error) {
      event.isUnauthorised = true;
      this.unauthorised.set(event.seq, error.message);
    }
    if (event.type === "ledger.forked") this.origin = event.data.origin;
    if (decisions && event.type !== "item.held") decisions.events.push(event);
  }

  #isMisplaced({ type, seq, item: itemSeq }) {
    const item = this.items.get(itemSeq);
    if (type === "contest.refused") return !this.hasStarted && item.decisions.openAppeals.length === 0;
    if (type === "item.rated") return !this.hasStarted || item.ofType("score.finalized").length === 0;
    if (type !== "decision.confirmed") return false;
    const [first] = item.ofType("score.contested", ...ITEM_DECISIONS);
    return !this.hasStarted || first.seq === seq;
  }

  #isReset(seq) {
    const followsFork = this.log.at(seq)?.type === "roster.reset" && this.log.at(seq - 1)?.type === "ledger.forked";
    return followsFork && this.roster.people.size > 0;
  }

  async #apply(event, decisions) {
    const { type, seq, data } = event;
    if (type === "roster.reset") {
      ensure(this.#isReset(seq), "it follows no fork, or the roster is empty");
      this.roster = new Roster();
      this.resets.push({ seq, origin: this.origin });
      return;
    }
    if (type === "score.contested") decisions.standing.push(event);
    if (!rolesFor(type)) return;
    if (this.#isReset(seq + 1)) return;
    if (!this.hasStarted && !ROSTER_DECISIONS.includes(type)) {
      decisions?.standing.push(event);
      return;
    }

    event.signer = await this.roster.signer(event);
    await ensurePersonSigned(this.log, event, this.origin, decisions?.latestFor(event.actor) ?? null);
    if (ITEM_DECISIONS.includes(type)) decisions.decide(event, this.roster);
    ensure(type !== "override.dropped" || this.roster.reviewers === 1, "two reviewers are required");
    if (type === "person.added") await this.roster.add(data);
    if (type === "person.removed") this.roster.remove(data.name);
    if (type === "reviewers.required") this.roster.requireReviewers(data.reviewers, event.actor);
    if (type === "decision.voided") this.voided.add(data.event);
    this.hasStarted = true;
  }
}

async function checkAuthority({ log, seal, items }, adminKey, acceptedForks, report) {
  const replay = new AuthorityReplay(log, items);
  for (const event of log.events) await replay.read(event);
  for (const { seq, type } of replay.misplaced) report.fault("sequence", seq, `This ${type} has nothing to answer.`);
  for (const [seq, reason] of replay.unauthorised) {
    if (replay.voided.has(seq)) continue;
    report.fault("authority", seq, `This ${log.at(seq).type} is unauthorised: ${reason}.`);
  }
  for (const { seq, origin } of replay.resets) {
    if (acceptedForks.includes(origin)) continue;
    report.fault("authority", seq, `The roster was reset at the fork ${origin}, which you have not accepted.`);
  }

  if (log.events.some((event) => event.isByPasskey)) {
    report.notChecked.add("What a person saw as they used a passkey. The viewer's server chose what it signed.");
  }
  report.firstAdmin = replay.roster.firstAdmin;
  const count = log.ofType(...ROSTER_DECISIONS, "roster.reset").length;
  ensure(count === seal.event.data.roster_events, "The bundle does not have the roster events that its export counts.");
  if (adminKey) {
    ensure(report.firstAdmin?.key.encoded === adminKey.encoded, "The key that you gave is not the first admin's.");
    report.adminTrusted = true;
    // The admin's key vouches for the people of its own roster, and for none from before a reset.
    const start = replay.resets.at(-1)?.seq ?? 0;
    for (const event of log.events) event.isProved = Boolean(event.signer) && event.seq > start;
  } else if (report.firstAdmin) {
    report.notChecked.add("Who started the roster. Without the admin's key, it could be anyone with the ledger's key.");
  } else {
    report.notChecked.add("Who acted. The ledger has no roster, so names are self-reported.");
  }
}
