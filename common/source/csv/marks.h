// Cells are too short for a search of their own to pay. So the characters that matter are found
// in a whole text at once, with the CPU's widest vectors.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace reckon::csv {

// A bit for each byte of the text, set if it is one of the marks. The last word is never zero: the
// end of the text is marked too.
std::vector<uint64_t> FindMarks(std::string_view text, std::array<char, 4> marks);

// A line ends in LF, CR or both.
uint64_t CountLineEnds(std::string_view text);

// Goes through what FindMarks() found, which must outlive it.
class MarkCursor {
 public:
  explicit MarkCursor(std::span<const uint64_t> words) : words_(words.data()), rest_(words[0]) {}

  // Not to be called once it has given the end.
  size_t Next() {
    while (rest_ == 0) rest_ = words_[++word_];
    const size_t place = 64 * word_ + std::countr_zero(rest_);
    rest_ &= rest_ - 1;
    return place;
  }

 private:
  const uint64_t* words_;
  size_t word_ = 0;
  uint64_t rest_;
};

}  // namespace reckon::csv
