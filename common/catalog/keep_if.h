#pragma once

#include <google/protobuf/repeated_field.h>

#include <utility>

namespace reckon {

// Unlike std::erase_if(), it lets `keeps` change the item.
template <typename T, typename Predicate>
void KeepIf(google::protobuf::RepeatedPtrField<T>& list, Predicate keeps) {
  google::protobuf::RepeatedPtrField<T> kept;
  for (T& item : list) {
    if (keeps(item)) kept.Add(std::move(item));
  }
  list.Swap(&kept);
}

}  // namespace reckon
