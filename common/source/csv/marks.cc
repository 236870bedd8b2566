#include "common/source/csv/marks.h"

#include <algorithm>

// Highway compiles this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/source/csv/marks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace reckon::csv::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// For the 64 bytes that each word stands for.
void MarkWords(const char* text, std::array<char, 4> marks, std::span<uint64_t> words) {
  const hn::CappedTag<uint8_t, 64> lanes;
  const auto first = hn::Set(lanes, marks[0]);
  const auto second = hn::Set(lanes, marks[1]);
  const auto third = hn::Set(lanes, marks[2]);
  const auto fourth = hn::Set(lanes, marks[3]);
  for (uint64_t& word : words) {
    for (size_t at = 0; at < 64; at += hn::Lanes(lanes), text += hn::Lanes(lanes)) {
      const auto bytes = hn::LoadU(lanes, reinterpret_cast<const uint8_t*>(text));
      const auto found = hn::Or(hn::Or(hn::Eq(bytes, first), hn::Eq(bytes, second)),
                                hn::Or(hn::Eq(bytes, third), hn::Eq(bytes, fourth)));
      uint64_t bits = 0;
      hn::StoreMaskBits(lanes, found, reinterpret_cast<uint8_t*>(&bits));
      word |= bits << at;
    }
  }
}

// Takes whole vectors off the start of the text, as long as a byte follows them.
uint64_t TakeLineEnds(std::string_view& text) {
  const hn::ScalableTag<uint8_t> lanes;
  const auto lf = hn::Set(lanes, '\n');
  const auto cr = hn::Set(lanes, '\r');
  uint64_t count = 0;
  for (; text.size() > hn::Lanes(lanes); text.remove_prefix(hn::Lanes(lanes))) {
    const auto* const start = reinterpret_cast<const uint8_t*>(text.data());
    const auto bytes = hn::LoadU(lanes, start);
    const auto lone_cr = hn::AndNot(hn::Eq(hn::LoadU(lanes, start + 1), lf), hn::Eq(bytes, cr));
    count += hn::CountTrue(lanes, hn::Or(hn::Eq(bytes, lf), lone_cr));
  }
  return count;
}

}  // namespace reckon::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::csv {

HWY_EXPORT(MarkWords);
HWY_EXPORT(TakeLineEnds);

std::vector<uint64_t> FindMarks(std::string_view text, std::array<char, 4> marks) {
  const size_t whole = text.size() / 64;
  std::vector<uint64_t> words(whole + 1);
  HWY_DYNAMIC_DISPATCH(MarkWords)(text.data(), marks, {words.data(), whole});
  for (size_t at = 64 * whole; at <= text.size(); ++at) {
    if (at == text.size() || std::ranges::count(marks, text[at]) > 0)
      words.back() |= uint64_t{1} << at % 64;
  }
  return words;
}

uint64_t CountLineEnds(std::string_view text) {
  uint64_t count = HWY_DYNAMIC_DISPATCH(TakeLineEnds)(text);
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '\n' || (text[0] == '\r' && !text.starts_with("\r\n"))) ++count;
  }
  return count;
}

}  // namespace reckon::csv
#endif
