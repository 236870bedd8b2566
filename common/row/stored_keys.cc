#include "common/row/stored_keys.h"

namespace reckon {
namespace {

// A peer may have sent anything, and the conversions take only what a scan could have given.
bool IsWellFormed(Value value) {
  const bool has_ticks = value.tag >= Tag::kTimestamp && value.tag <= Tag::kTime;
  if (has_ticks) return value.payload.size() == sizeof(int64_t);
  return value.tag != Tag::kInterval || value.payload.size() == sizeof(Interval);
}

std::string StoredKey(const Layout& layout, std::string_view key, std::string_view like) {
  ByteReader values(key);
  ByteReader likes(like);
  ByteWriter stored;
  for (size_t place = 0; place < layout.key_width(); ++place) {
    const Value value = ReadValue(values);
    const Value exemplar = likes.empty() ? Value() : ReadValue(likes);
    if (!IsWellFormed(value) || !layout.WriteBack(place, value, exemplar, stored))
      WriteValue(value, stored);
  }
  return std::string(stored.view());
}

}  // namespace

std::vector<std::string> LikelyStoredKeys(const Layout& layout, std::string_view key,
                                          std::string_view like) {
  std::vector<std::string> keys = {StoredKey(layout, key, "")};
  if (like.empty()) return keys;
  if (std::string alike = StoredKey(layout, key, like); alike != keys.front())
    keys.push_back(std::move(alike));
  return keys;
}

}  // namespace reckon
