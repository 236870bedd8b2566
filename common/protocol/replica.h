#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/protocol/snapshot.h"
#include "common/row/hasher.h"
#include "common/row/schema.h"
#include "reckon/v1/position.pb.h"

namespace reckon {
namespace v1 {
class Diagnose;
class Diagnosis;
class GetRoots;
class Header;
class Open;
class Roots;
}  // namespace v1

// What a side states about itself before any summary.
struct Identity {
  // Empty in `reckon diff`.
  std::string dataset;
  Schema schema;
  Hasher hasher;
  // Tells daemons apart. Zero in `reckon diff`.
  uint64_t instance = 0;
  // As in a Position.
  std::string write_mark;
  // Whether ReadRows() gives the rows' values.
  bool shares_values = false;
};

// What the caller of an exchange asks of a side. The message Terms in peer.proto explains them.
struct Terms {
  bool between_files = false;
  std::string ignore_newer;

  bool operator==(const Terms&) const = default;
};

// Hears how a scan is going, from any thread but from one at a time. A failure stops the scan.
using ScanObserver = std::function<absl::Status(uint64_t rows, uint64_t estimated_rows)>;

struct WantedRow {
  std::string key;
  // How this replica's snapshot stored the key, where that differs from `key`.
  std::string stored_key;
  // The snapshot held the row, so its absence from an index is not believed.
  bool seen = false;
};

// Ascending, and each once.
inline std::vector<Token> TokensOf(std::span<const WantedRow> wanted, const Hasher& hasher) {
  std::vector<Token> tokens;
  for (const WantedRow& row : wanted) tokens.push_back(hasher.TokenOf(row.key));
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  return tokens;
}

struct CurrentRow {
  // Zero if there is no such row.
  uint64_t copies = 0;
  Fingerprint fingerprint;
  // The canonical row, or nothing where values are not shared.
  std::string_view values;
  // Changes with each write to the row. Zero where the database has no such thing.
  uint64_t version = 0;
  // A transaction that was open before the read, and still is, may have written it.
  bool unsteady = false;
};

using RowVisitor = absl::FunctionRef<absl::Status(const CurrentRow&)>;

// Which state of a replica a comparison accepts.
struct Freshness {
  // It includes every write this much older than the opening of the replica. A pushed table is
  // always as fresh as it can be.
  absl::Duration max_age;
  // It is the state at this watermark.
  std::optional<uint64_t> at;
  // How long to wait for changes that are on their way.
  absl::Duration timeout;
  // Shared by the comparisons of one call, for all of which the same state is then fresh enough.
  uint64_t call = 0;
  // The comparison only reads rows by key, and wants an empty snapshot.
  bool by_key = false;
};

// One copy of one table, for the length of one exchange. Not thread-safe.
class Replica {
 public:
  virtual ~Replica() = default;

  // Is called once, before identity() and Pin().
  virtual absl::Status Accept(const Terms& terms) {
    if (terms == Terms()) return absl::OkStatus();
    return Fail(Reason::kIncompatible,
                "a pushed dataset has no values for `ignore_newer`, and is no file");
  }

  virtual const Identity& identity() const = 0;
  // Adds what its identity does not say.
  virtual void CompleteHeader(v1::Header& /*header*/) const {}

  virtual absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& freshness,
                                                              const ScanObserver& observer) = 0;

  // After Pin(), a snapshot at the source's watermark, or at this offset of the source's log. Where
  // that cannot be shown, it is the latest, and its boundary says so.
  virtual absl::StatusOr<std::shared_ptr<const Snapshot>> Align(uint64_t /*offset*/,
                                                                const ScanObserver& /*observer*/) {
    return Fail(Reason::kProtocolError, "a scanned table cannot be aligned");
  }

  // Waits up to `writer_wait` for the table's open writers to end, reads the rows as they are then,
  // and visits each in the order asked.
  virtual absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                                RowVisitor visit) = 0;

  virtual absl::StatusOr<v1::Position> ReadPosition() = 0;

  // Answers one question about replication that has stopped. A failure other than kCancelled is
  // passed on as the answer's obstacle, and the exchange goes on.
  virtual absl::Status Diagnose(const v1::Diagnose& /*question*/, v1::Diagnosis& /*answer*/) {
    return Fail(Reason::kNotFound, "it has no log of replication");
  }
};

// Where a responder finds its replicas. `stop` cancels the call, and any later one on the replica.
struct Host {
  template <typename T>
  using Call = std::function<absl::StatusOr<T>(const std::string& dataset, const std::string& table,
                                               std::stop_token stop)>;

  Call<std::unique_ptr<Replica>> open;
  // Reads the position without opening the table, which therefore may be missing.
  Call<v1::Position> read_position;
  // Reads the dataset's heartbeat. The table plays no part.
  Call<v1::Heartbeat> read_heartbeat;
  // Takes the place of `open` for a request that has `for_repair`.
  std::function<absl::StatusOr<std::unique_ptr<Replica>>(const v1::Open&, std::stop_token)>
      open_for_repair;
  // Shows all that feeds any of the dataset's tables. A host of one table needs none.
  Call<v1::Position> read_whole_position;
  // Only a daemon has this.
  std::function<absl::Status(const v1::GetRoots&, v1::Roots&, const std::stop_token&)> read_roots;
};

}  // namespace reckon
