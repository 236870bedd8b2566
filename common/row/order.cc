#include "common/row/order.h"

#include "common/row/format.h"
#include "common/row/read_as.h"

namespace reckon {

std::string OrderOf(Kind kind, Value value, const ValueRules& rules) {
  ByteWriter read;
  if (!ReadAs({kind}, value, read, rules).ok()) return "";
  const Value typed = FirstValue(read.view());
  ByteWriter order;
  if (kind == Kind::kNumber ? IsNumber(typed.tag) : typed.tag == Tag::kTimestamp)
    WriteSortKey(typed, order);
  return std::string(order.view());
}

}  // namespace reckon
