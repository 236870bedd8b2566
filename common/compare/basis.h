#pragma once

#include <array>
#include <string_view>

namespace reckon {

// How suspects were told from writes on their way, from the least certain to the most.
enum class Basis { kUnknown, kSettle, kCommand, kHeartbeat, kPosition, kReread };

// As `confirmed_by` spells it. Where the lag is unknown, rows can only be cleared by reading them
// again.
inline std::string_view NameOf(Basis basis) {
  constexpr std::array kNames = {"reread", "settle", "command", "heartbeat", "position", "reread"};
  return kNames[static_cast<size_t>(basis)];
}

}  // namespace reckon
