#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

#include "common/row/value.h"

namespace reckon {

// In the old row of a stopped change, it stands for a value that the log does not give.
inline constexpr Tag kUnknownValue{0x81};

// What the changes that an applier has yet to apply do to the row under one key. The numbers
// travel in a Diagnosis.
enum class Fate : uint8_t {
  kUntouched = 0,
  // The first of them puts a row under the key, so the source had none at the applier's position.
  kCreated = 1,
  // They only set some of the row's columns. Applied to the source's present row, they give that
  // row again.
  kUpdated = 2,
  // They delete the row or overwrite all of it, so what it held before does not matter.
  kReplaced = 3,
  // The outcome depends on what the row held before: they edit a value in place, or carry some of
  // its columns to another key. Also for a row whose changes may or may not have been applied.
  kDependent = 4,
};

// Stands for a canonical key in GetFates. A collision can only make a row seem to lag.
inline uint64_t HashOfKey(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

// What one change does to the row that it finds.
struct RowEffect {
  // The row is deleted, or gets another key.
  bool leaves_key = false;
  // Nothing of its old values survives.
  bool replaces = false;
  // A new value is computed from the old one, as with a partial update of JSON.
  bool edits_in_place = false;
};

// Each takes the fate by the earlier changes, and gives that after one more.
inline Fate AfterCreation(Fate fate) { return fate == Fate::kUntouched ? Fate::kCreated : fate; }

inline Fate AfterChange(Fate fate, RowEffect effect) {
  if (fate != Fate::kUntouched && fate != Fate::kUpdated) return fate;
  if (effect.edits_in_place) return Fate::kDependent;
  if (effect.replaces) return Fate::kReplaced;
  return effect.leaves_key ? Fate::kDependent : Fate::kUpdated;
}

}  // namespace reckon
