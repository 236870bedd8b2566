#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/protocol/replica.h"
#include "common/protocol/scope.h"
#include "common/sketch/estimator.h"
#include "reckon/v1/peer.pb.h"

namespace reckon {

// The answering end of one exchange: requests in, frames out. The caller owns the transport. It
// trusts no request. Not thread-safe.
class Responder {
 public:
  // A failure means that the other end is gone.
  using Emit = std::function<absl::Status(v1::ExchangeResponse)>;

  Responder(Host host, Emit emit, std::stop_token stop)
      : host_(std::move(host)), emit_(std::move(emit)), stop_(std::move(stop)) {}

  // Emits the whole answer. A failure has been emitted too, and ends the exchange.
  absl::Status Answer(const v1::ExchangeRequest& request);

 private:
  absl::Status Dispatch(const v1::ExchangeRequest& request);
  absl::Status Open(const v1::Open& open);
  absl::Status EmitRoot();
  absl::Status EmitPosition(const v1::GetPosition& request);
  absl::Status EmitHeartbeat(const v1::GetHeartbeat& request);
  ScanObserver ProgressEmitter();

  // Each of these writes its answer to data_.
  absl::Status WriteDigests(const v1::GetDigests& request);
  absl::Status WriteBuckets(const v1::GetBuckets& request);
  absl::Status WriteCounts(const v1::GetCounts& request);
  absl::Status WriteCells(const v1::GetCells& request);
  absl::Status WriteElements(const v1::GetElements& request);
  absl::Status WriteKeys(const v1::GetKeys& request);
  absl::Status WriteRows(absl::Duration writer_wait);
  absl::Status WriteDiagnosis(const v1::Diagnose& question);
  absl::Status WriteRoots(const v1::GetRoots& request);

  absl::Status CollectWanted(const v1::GetRows& request);
  absl::StatusOr<Scope> ParseScope(const v1::Scope& message) const;
  Digest DigestOf(const Scope& scope) const;
  absl::StatusOr<std::vector<Cell>> FirstCells(const Scope& scope, size_t count) const;
  absl::Status ReadScope(const Scope& scope, EntryVisitor visit) const;
  // Emits data_ in full frames, and if `last` also the rest.
  absl::Status Flush(bool last = false);

  Host host_;
  Emit emit_;
  std::stop_token stop_;
  std::unique_ptr<Replica> replica_;
  std::shared_ptr<const Snapshot> snapshot_;
  ByteWriter data_;
  std::vector<WantedRow> wanted_;
  size_t wanted_bytes_ = 0;
};

}  // namespace reckon
