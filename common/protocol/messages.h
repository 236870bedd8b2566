// Conversions for the small messages that both the exchange and the reports use, and the packed
// records that have no other home.
#pragma once

#include <absl/time/time.h>
#include <google/protobuf/duration.pb.h>

#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/protocol/snapshot.h"
#include "common/sketch/digest.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// One bucket in the answer to GetBuckets, which follows it with the strong hash if asked to. Its
// id is its place in the answer, and its schema id is the header's.
struct BucketSummary {
  Digest digest;
  uint64_t generation = 0;
  int64_t completed_unix_micros = 0;
};

// The message with which a daemon refuses an ingest stream that ends within a batch.
inline constexpr std::string_view kUnfinishedBatch =
    "the last changes have no watermark after them, and were not applied";

v1::Failure ToFailure(const absl::Status& status);
absl::Status ToStatus(const v1::Failure& failure);

google::protobuf::Timestamp ToTimestamp(absl::Time time);
absl::Time ToTime(const google::protobuf::Timestamp& timestamp);

google::protobuf::Duration ToMessage(absl::Duration duration);
absl::Duration ToDuration(const google::protobuf::Duration& message);
absl::Duration FromMicros(uint64_t micros);

v1::Boundary ToMessage(const Boundary& boundary);

}  // namespace reckon
