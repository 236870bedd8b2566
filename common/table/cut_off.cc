#include "common/table/cut_off.h"

#include <algorithm>
#include <vector>

#include "common/base/text.h"
#include "common/row/order.h"

namespace reckon {

absl::StatusOr<CutOff> ParseCutOff(std::string_view text) {
  const size_t equals = text.find('=');
  // The user's date order and decimal mark may not have been parsed yet, so either will do here.
  for (const DateOrder order : {DateOrder::kDayFirst, DateOrder::kMonthFirst}) {
    const ValueRules rules{.date_order = order,
                           .decimal_mark = order == DateOrder::kDayFirst ? ',' : '.'};
    const auto reads = [&](Kind kind) {
      return !OrderOf(kind, {Tag::kText, text.substr(equals + 1)}, rules).empty();
    };
    if (equals > 0 && equals < text.size() && std::ranges::any_of(kOrderedKinds, reads))
      return CutOff{std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
  }
  return Fail(Reason::kBadInput, "it needs a column, = and a number, a date or a timestamp");
}

absl::StatusOr<bool> NewerThan::operator()(const Schema& schema, std::string_view row) {
  if (row == kWithheldNewerRow) return true;
  if (schema != schema_) {
    schema_ = schema;
    const std::vector<size_t> order = schema.EncodingOrder();
    place_ =
        std::ranges::find(order, schema.Find(cut_off_.column).value_or(SIZE_MAX)) - order.begin();
  }
  const std::vector<Value> values = SplitValues(row);
  if (place_ >= values.size() || values[place_].tag == Tag::kNull) return false;
  for (const Kind kind : kOrderedKinds) {
    const std::string value = OrderOf(kind, values[place_], rules_);
    const std::string limit = OrderOf(kind, {Tag::kText, cut_off_.limit}, rules_);
    if (!value.empty() && !limit.empty()) return value > limit;
  }
  return Fail(Reason::kBadInput,
              "--ignore-newer needs {} and its values to be numbers, or all dates or timestamps "
              "(ignore_newer in a config)",
              Quoted(cut_off_.limit));
}

}  // namespace reckon
