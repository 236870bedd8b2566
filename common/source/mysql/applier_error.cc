#include "common/source/mysql/applier_error.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/source/mysql/log_offset.h"
#include "common/source/mysql/status_rows.h"

namespace reckon::mysql {
namespace {

constexpr size_t kMaxQuotedBytes = 600;
constexpr std::string_view kEndMark = ", end_log_pos ";
constexpr std::string_view kRowEvent = "Could not execute ";

// In the messages of these errors, a row's values appear only within quotes.
constexpr auto kErrorsThatQuote = std::to_array<uint32_t>(
    {ER_DUP_ENTRY, ER_KEY_NOT_FOUND, ER_ROW_IS_REFERENCED_2, ER_NO_REFERENCED_ROW_2});

// MySQL's workers begin with their number and their transaction.
bool IsOfWorker(std::string_view text) {
  return text.starts_with("Worker ") || text.starts_with("Coordinator ");
}

std::string_view WithoutWorker(std::string_view text) {
  const size_t end = text.find("; ", text.find(kEndMark));
  return text.starts_with("Worker ") && end != std::string_view::npos ? text.substr(end + 2) : text;
}

}  // namespace

std::string QuoteError(uint32_t code, std::string_view text, bool with_values) {
  text = WithoutWorker(text);
  size_t shown = kMaxQuotedBytes;
  if (!with_values) {
    const bool quotes =
        std::ranges::count(kErrorsThatQuote, code) > 0 && text.starts_with(kRowEvent);
    shown = quotes ? std::min(shown, text.find(" '")) : 0;
  }
  if (shown == 0 || text.empty()) return fmt::format("error {}", code);
  return fmt::format("error {}: {}{}", code, ValidUtf8(text.substr(0, shown)),
                     shown < text.size() ? "…" : "");
}

uint64_t FailedEventIn(std::string_view text, uint64_t applied) {
  // A quoted value may hold the same words. A worker's come before any, and all others' after.
  const size_t mark = IsOfWorker(text) ? text.find(kEndMark) : text.rfind(kEndMark);
  if (mark == std::string_view::npos) return 0;
  std::string_view place = text.substr(mark + kEndMark.size());
  place = place.substr(0, place.find_first_not_of("0123456789"));
  const size_t space = text.rfind(' ', mark);
  const std::string file(text.substr(space + 1, mark - space - 1));
  uint64_t offset = OffsetOf(file, std::string(place));
  if (offset == 0) offset = OffsetOf(std::to_string(FileNumberOf(applied)), std::string(place));
  return offset > applied ? offset : 0;
}

std::string_view FailedGtidIn(std::string_view text) {
  constexpr std::string_view kGtidMark = " failed executing transaction '";
  const size_t mark = text.find(kGtidMark);
  if (!IsOfWorker(text) || mark == std::string_view::npos) return {};
  text.remove_prefix(mark + kGtidMark.size());
  text = text.substr(0, text.find('\''));
  // Without GTIDs, a word such as ANONYMOUS stands there.
  return text.find(':') != std::string_view::npos ? text : std::string_view();
}

std::string_view FailedTableIn(std::string_view text) {
  constexpr std::string_view kTableMark = " event on table ";
  text = WithoutWorker(text);
  const size_t mark = text.find(kTableMark);
  if (!text.starts_with(kRowEvent) || mark == std::string_view::npos) return {};
  text.remove_prefix(mark + kTableMark.size());
  return text.substr(0, text.find("; "));
}

}  // namespace reckon::mysql
