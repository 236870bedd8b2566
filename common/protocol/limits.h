// The ceilings of the exchange. Each side checks them before it allocates.
#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <cstdint>

namespace reckon {

inline constexpr uint32_t kMinProtocolVersion = 1;
inline constexpr uint32_t kMaxProtocolVersion = 1;
// As Header::revision: this release's, and the first that knew of each addition.
inline constexpr uint32_t kProtocolRevision = 2;
inline constexpr uint32_t kTermsRevision = 1;
inline constexpr uint32_t kEveryTableRevision = 2;

// No message of an exchange is larger.
inline constexpr size_t kMaxFrameBytes = 1 << 20;
// Answers are cut well below that, so that the reader works while the writer does.
inline constexpr size_t kDataFrameBytes = 256 << 10;

// Each end cancels an exchange that lasts longer. A side may rightly be silent for a whole scan.
inline constexpr absl::Duration kMaxExchangeTime = absl::Hours(24);

// What a side claims to hold bounds what it may send, so the claim has a bound too.
inline constexpr uint64_t kMaxElements = 10'000'000'000;
// SQLite's limit, and the highest of any engine.
inline constexpr size_t kMaxHeaderColumns = 32'767;

// Children of this many nodes take 8 MiB, and a scope of them all fits a frame.
inline constexpr size_t kMaxParentsPerRequest = 1 << 14;
inline constexpr size_t kMaxPartsPerRequest = 256;
inline constexpr size_t kMaxTokensPerRequest = 120'000;
// A second key under one token takes billions of rows, so these come from a broken peer.
inline constexpr size_t kMaxEntriesPerToken = 1024;

// One read of rows, over all of its requests.
inline constexpr size_t kMaxWantedRows = 250'000;
inline constexpr size_t kMaxWantedBytes = 32 << 20;
inline constexpr absl::Duration kMaxWriterWait = absl::Seconds(10);

// The tables of one GetRoots, and the bytes of its answer.
inline constexpr size_t kMaxRootsPerRequest = 10'000;
inline constexpr size_t kMaxRootsBytes = 32 << 20;

// Each poll of a heartbeat reads all of its rows, and they fit one frame.
inline constexpr size_t kMaxHeartbeatRows = 10'000;

// The changes of a stopped transaction that are replayed, and the bytes of one Diagnosis.
inline constexpr size_t kMaxStoppedChanges = 100'000;
inline constexpr size_t kMaxDiagnosisBytes = 32 << 20;

// A snapshot with more inexact tokens than this counts as inexact throughout.
inline constexpr size_t kMaxInexactTokens = 50'000;

// One pushed row as JSON, and the largest request that a daemon takes.
inline constexpr size_t kMaxPushedRowBytes = 16 << 20;
inline constexpr size_t kMaxRequestBytes = 32 << 20;

// PostgreSQL's and SQLite's own limit.
inline constexpr size_t kMaxRowBytes = 1 << 30;

}  // namespace reckon
