// The shapes of the request handler's answers. Times are in seconds, sizes in bytes, and rates in bytes a second.

/**
 * @typedef {"planned" | "starting" | "running" | "stopping" | "crashed" | "down"} BrokerState
 * @typedef {"network_in" | "network_out" | "disk" | "leader_throttle" | "follower_throttle"} Resource
 *
 * @typedef {object} Broker
 * @property {number} id
 * @property {string | null} rack
 * @property {BrokerState} state
 * @property {number} leaders
 * @property {number} replicas
 * @property {number} behind
 * @property {[number, number | null]} disk What is in use, and the capacity.
 * @property {Partial<Record<Resource, [number, number]>>} meters
 * @property {number} copying
 *
 * @typedef {{broker: number, held: number, adding?: boolean, removing?: boolean, offline?: boolean}} Replica
 *
 * @typedef {object} Partition
 * @property {string} topic
 * @property {number} number
 * @property {number} size
 * @property {number | null} leader
 * @property {number[]} isr
 * @property {Replica[]} replicas
 * @property {boolean} [under_min_isr]
 *
 * @typedef {{from: number, to: number, rate: number, copies: number, limit: string | null, throttled: boolean}} Link
 * @typedef {{name: string, partitions: number, troubled: number, size: number}} Topic
 * @typedef {"offline" | "under_min_isr" | "writes_wait" | "under_replicated" | "moving" | "not_preferred"} Count
 *
 * @typedef {object} Frame
 * @property {number} time
 * @property {Record<Count | "bytes_left", number>} counts
 * @property {Broker[]} brokers
 * @property {number} total
 * @property {Partition[]} partitions
 * @property {Link[]} links
 * @property {number} link_count
 * @property {Topic[]} topics
 * @property {{text: string, obstacle: string | null}[]} marks
 */

/**
 * @typedef {{time: number, subject: string, text: string, continues: boolean}} Entry
 * @typedef {"ratio" | "rate" | "bytes" | "count" | "time"} Unit
 * @typedef {{title: string, unit: Unit, lines: {name: string, points: [number, number][]}[]}} Chart
 *
 * @typedef {object} Step
 * @property {string} label
 * @property {string | null} note
 * @property {number | null} start
 * @property {number | null} end
 * @property {string[]} commands
 * @property {string[]} files
 *
 * @typedef {object} Overview
 * @property {string} name
 * @property {string} subject
 * @property {number} end
 * @property {number} through
 * @property {{tone: string, label: string, text: string}} verdict
 * @property {{label: string, value: string, detail: string}[]} figures
 * @property {{severity: string, text: string}[]} findings
 * @property {string[]} assumptions
 * @property {Step[]} steps
 * @property {Entry[]} entries
 * @property {Chart[]} charts
 */

/**
 * @typedef {object} Part
 * @property {string[]} question
 * @property {{question: string, choices: string[], answer: number} | null} predict
 * @property {string | null} in_studio
 * @property {string[]} hints
 * @property {string[]} solution
 * @property {string[]} takeaway
 *
 * @typedef {{part: number, hints: number, guess: number | null, solved: boolean}} Standing
 *
 * @typedef {object} Draft
 * @property {string} base
 * @property {string[]} steps
 * @property {number | null} until
 * @property {Record<string, string>} files
 * @property {string | null} lesson
 *
 * @typedef {object} Opened
 * @property {Draft | null} draft
 * @property {boolean} live Whether `brokersim serve` is running it.
 * @property {number} start
 * @property {Part[]} parts
 * @property {object | null} plan
 * @property {string[]} summary
 * @property {string[]} warnings
 *
 * @typedef {{name: string, text: string}} TextFile
 * @typedef {TextFile & {title: string}} BuiltIn
 * @typedef {{lessons: BuiltIn[], examples: BuiltIn[], policies: string[]}} Catalogue
 * @typedef {{kind: "typed" | "printed" | "note" | "error", text: string}} Output
 *
 * @typedef {object} Visit
 * @property {boolean} is_unfinished
 * @property {Output[]} output
 * @property {boolean} was_reset
 * @property {string[]} steps
 * @property {number} time
 * @property {string | null} saves
 * @property {Standing} standing
 * @property {object} desk
 */

/**
 * @typedef {{kind: "broker", id: number} | {kind: "rack" | "topic", name: string}
 *   | {kind: "partition", name: string, broker?: number}} Selection
 * @typedef {{focus: string | null, broker: number | null, skip: number}} Scope
 * @typedef {Scope & {time: number, told: number | null, part: number}} Query
 */

export {};
