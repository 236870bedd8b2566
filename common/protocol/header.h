// The first step of an exchange: two sides' summaries can be compared only if their headers agree.
#pragma once

#include "common/base/status.h"
#include "common/protocol/replica.h"
#include "common/row/schema.h"
#include "reckon/v1/peer.pb.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

v1::Header MakeHeader(const Identity& identity);

absl::StatusOr<Schema> SchemaOf(const v1::Header& header);

// The columns that this side, "source" or "target", reads as another type.
std::vector<v1::Conversion> ConversionsIn(const v1::Header& header, std::string_view side);

// A refusal names the first field that differs and both of its values. For a schema, it names the
// column, and the setting that would settle it.
absl::Status CheckHeaders(const v1::Header& source, const v1::Header& target);

// Takes the headers of each side's shards, and fails if two come from one daemon.
absl::Status CheckDistinctDaemons(std::span<const v1::Header> source,
                                  std::span<const v1::Header> target);

}  // namespace reckon
