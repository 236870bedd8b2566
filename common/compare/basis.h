#pragma once

#include <optional>
#include <string_view>

namespace reckon {

// What stands behind a verdict: how its suspects were told from writes on their way. They go from
// the least certain to the most.
enum class Basis {
  // The lag is unknown, so rows could be cleared by reading them again, and none could be proven.
  kUnknown,
  // These four are what Confirm waited for between its reads.
  kSettle,
  kCommand,
  kHeartbeat,
  kPosition,
  // The rows were read again, and there was nothing to wait for.
  kReread,
  // Replication has stopped, and the changes that wait do not touch the rows.
  kLog,
  // Both snapshots show one watermark, or one offset of the source's log.
  kWatermark,
  kStream,
  // There were no suspects.
  kSnapshot,
};

// As a summary's `confirmed_by` spells it.
std::string_view NameOf(Basis basis);
// Nothing if the summary names none, or one that this version does not know.
std::optional<Basis> BasisNamed(std::string_view name);

}  // namespace reckon
