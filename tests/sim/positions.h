#pragma once

#include "reckon/v1/position.pb.h"
#include "tests/sim/world.h"

namespace reckon::sim {

// Added to each offset, since no real log is at zero.
inline constexpr uint64_t kFirstOffset = 100;

// What a node of this kind would say of itself now.
v1::Position PositionOf(const Setup& setup, const World& world, Node node, Dice& dice);

}  // namespace reckon::sim
