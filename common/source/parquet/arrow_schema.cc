#include "common/source/parquet/arrow_schema.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "common/base/bytes.h"

namespace reckon::parquet {
namespace {

using Units = std::vector<std::optional<int>>;

constexpr int kMaxDepth = 64;

// The numbers that Arrow's Message.fbs and Schema.fbs give to fields, and to members of enums.
enum Slot { kHeader = 2, kFields = 1, kTypeId = 2, kType = 3, kChildren = 5, kUnit = 0 };
enum Member { kMillisecond = 1, kNanosecond = 3, kDuration = 18 };

// Finds the durations in a FlatBuffers message. Whatever lies outside of it reads as zero.
class Walk {
 public:
  explicit Walk(std::string_view bytes) : bytes_(bytes), fields_left_(bytes.size()) {}

  Units Run() {
    Units units;
    return AddFields(Inner(Inner(Follow(0), kHeader), kFields), 0, units) ? units : Units();
  }

 private:
  template <typename T>
  T At(uint64_t place) const {
    return ByteReader(bytes_.substr(std::min(place, bytes_.size()))).Fixed<T>();
  }
  uint64_t Follow(uint64_t place) const { return place + At<uint32_t>(place); }

  // Where a table has a field. Zero if it is absent.
  uint64_t PlaceOf(uint64_t table, Slot slot) const {
    const uint64_t directory = table - At<int32_t>(table);
    const int entry = 4 + 2 * slot;
    if (table == 0 || entry >= At<uint16_t>(directory)) return 0;
    const auto offset = At<uint16_t>(directory + entry);
    return offset == 0 ? 0 : table + offset;
  }
  uint64_t Inner(uint64_t table, Slot slot) const {
    const uint64_t place = PlaceOf(table, slot);
    return place == 0 ? 0 : Follow(place);
  }

  std::optional<int> UnitOf(uint64_t field) const {
    const uint64_t type_id = PlaceOf(field, kTypeId);
    if (type_id == 0 || At<uint8_t>(type_id) != kDuration) return std::nullopt;
    const uint64_t unit = PlaceOf(Inner(field, kType), kUnit);
    return -3 * (unit == 0 ? int{kMillisecond} : std::min<int>(At<uint16_t>(unit), kNanosecond));
  }

  bool AddFields(uint64_t list, int depth, Units& units) {
    if (list == 0 || depth > kMaxDepth) return false;
    for (uint64_t i = 1; i <= At<uint32_t>(list); ++i) {
      if (fields_left_-- == 0) return false;
      const uint64_t field = Follow(list + i * sizeof(uint32_t));
      const uint64_t children = Inner(field, kChildren);
      if (children == 0 || At<uint32_t>(children) == 0) {
        units.push_back(UnitOf(field));
      } else if (!AddFields(children, depth + 1, units)) {
        return false;
      }
    }
    return true;
  }

  const std::string_view bytes_;
  // A damaged message can reach one field by ever more paths.
  size_t fields_left_;
};

}  // namespace

Units DurationUnitsIn(std::string_view base64) {
  // A marker and a length come before the message.
  constexpr size_t kPrefixBytes = 8;
  std::string bytes;
  if (!absl::Base64Unescape({base64.data(), base64.size()}, &bytes) || bytes.size() < kPrefixBytes)
    return {};
  return Walk(std::string_view(bytes).substr(kPrefixBytes)).Run();
}

}  // namespace reckon::parquet
