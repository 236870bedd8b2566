#include "common/compare/basis.h"

#include <algorithm>
#include <array>

namespace reckon {
namespace {

// In the order of Basis. Reports spell kUnknown as they do kReread.
constexpr auto kNames =
    std::to_array<std::string_view>({"reread", "settle", "command", "heartbeat", "position",
                                     "reread", "log", "watermark", "stream", "snapshot"});

}  // namespace

std::string_view NameOf(Basis basis) { return kNames[static_cast<size_t>(basis)]; }

std::optional<Basis> BasisNamed(std::string_view name) {
  const auto* const found = std::find(kNames.begin() + 1, kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Basis>(found - kNames.begin());
}

}  // namespace reckon
