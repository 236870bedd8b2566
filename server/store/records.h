// The keys and packed values of a store. docs/state.md describes them.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/row/element.h"

namespace reckon {

// Changes whenever an older release would misread a state folder.
inline constexpr uint32_t kStoredFormatVersion = 2;

// A store's own records, which sort before those of its volumes. A table's name follows the first.
inline constexpr std::string_view kTableKeyStart = "T";
inline constexpr std::string_view kSharedMarkKey = "P";

// Counts from 1 within a store.
using VolumeId = uint64_t;
// In format 1, a store was one volume, whose keys have no prefix. Pushed state stays in that volume
// until it is built anew, since it is too precious to move.
inline constexpr VolumeId kUnprefixedVolume = 0;

// Names a record within any volume.
struct RecordKey {
  static RecordKey Damage() { return {'d', 0}; }
  // Holds the bodies of the entries under the token, in order.
  static RecordKey Entries(Token token) { return {'e', token}; }
  static RecordKey History(uint64_t generation) { return {'h', generation}; }
  static RecordKey Head() { return {'m', 0}; }
  static RecordKey Summaries() { return {'s', 0}; }

  // No record lies before the first, or at or after the second.
  static RecordKey Begin() { return {'a', 0}; }
  static RecordKey End() { return {'u', 0}; }

  char letter;
  uint64_t number;
};

// A record's key in a store. These sort by volume, letter and number.
class StoredKey {
 public:
  StoredKey(VolumeId volume, const RecordKey& record)
      : start_(volume == kUnprefixedVolume ? kPrefixBytes : 0) {
    std::ranges::copy(BytesOf(BigEndian(volume)), bytes_.begin());
    bytes_[0] = kPrefixLetter;
    bytes_[kPrefixBytes] = record.letter;
    std::ranges::copy(BytesOf(BigEndian(record.number)), &bytes_[kPrefixBytes + 1]);
  }

  // The store's own records count as those of the unprefixed volume.
  static VolumeId VolumeOf(std::string_view key) {
    if (key.size() < kPrefixBytes || key[0] != kPrefixLetter) return kUnprefixedVolume;
    return BigEndian(Load<uint64_t>(key.data())) << 8 >> 8;
  }
  static RecordKey RecordOf(std::string_view key) {
    key.remove_prefix(key.size() - kRecordBytes);
    return {key[0], BigEndian(Load<uint64_t>(&key[1]))};
  }

  // The least key after this one.
  std::string Successor() const { return std::string(view()) + '\0'; }
  std::string_view view() const { return {&bytes_[start_], bytes_.size() - start_}; }

 private:
  // The prefix is this letter, and seven bytes of the volume's id.
  static constexpr char kPrefixLetter = 'v';
  static constexpr size_t kPrefixBytes = sizeof(VolumeId);
  static constexpr size_t kRecordBytes = 1 + sizeof(uint64_t);

  std::array<char, kPrefixBytes + kRecordBytes> bytes_{};
  uint8_t start_;
};

template <typename Visit>
void ForEachEntry(Token token, std::string_view bodies, Visit visit) {
  Entry entry{{token}};
  for (ByteReader in(bodies); !in.empty(); visit(entry)) ReadEntryBody(in, entry);
}

// What one change did to the entries under a token. It does not own its strings.
struct Transition {
  Token token = 0;
  std::string_view before;
  std::string_view after;
  // Where in the publisher's log a replicated change was committed; otherwise zero.
  uint64_t origin = 0;
};

inline void WriteTransition(const Transition& transition, ByteWriter& out) {
  out.Fixed(transition.token);
  out.Sized(transition.before);
  out.Sized(transition.after);
  out.Varint(transition.origin);
}

inline std::vector<Transition> SplitTransitions(std::string_view packed) {
  std::vector<Transition> transitions;
  for (ByteReader in(packed); !in.empty();) {
    transitions.push_back({in.Fixed<Token>(), in.Sized(), in.Sized(), in.Varint()});
  }
  return transitions;
}

}  // namespace reckon
