#include "common/repair/shelved_writes.h"

#include <algorithm>
#include <string>

namespace reckon::repair {
namespace {

// They stand for the column's value in the row before the write, and for a new one after it.
constexpr Tag kOldValue{0x82};
constexpr Tag kNewValue{0x83};

// By column, whether its values are looked at before the write's transaction.
std::vector<bool> ColumnsThatStay(const TargetTable& table) {
  std::vector<bool> stays(table.columns().size());
  const auto mark = [&](std::span<const size_t> columns) {
    for (const size_t column : columns) stays[column] = true;
  };
  mark(table.key());
  for (const std::vector<size_t>& index : table.writable.unique) mark(index);
  for (const ForeignKeyEnd& end : table.parents) mark(end.columns);
  for (const ForeignKeyEnd& end : table.children) mark(end.columns);
  for (const FillingSequence& sequence : table.writable.sequences) stays[sequence.column] = true;
  return stays;
}

// `shelved` has two values for each column: the old one and the new one.
std::string Filled(std::string_view row, std::string_view shelved) {
  ByteWriter whole;
  whole.Room(row.size() + shelved.size());
  ByteReader pairs(shelved);
  for (ByteReader in(row); !in.empty();) {
    const Value value = ReadValue(in);
    const Value old_value = ReadValue(pairs);
    const Value new_value = ReadValue(pairs);
    WriteValue(value.tag == kOldValue   ? old_value
               : value.tag == kNewValue ? new_value
                                        : value,
               whole);
  }
  return std::string(whole.view());
}

absl::StatusOr<RowWrite> Whole(RowWrite write) {
  if (write.shelf == nullptr) return write;
  ByteWriter buffer;
  ASSIGN_OR_RETURN(const std::string_view shelved, write.shelf->View(write.shelved, buffer));
  write.before = Filled(write.before, shelved);
  write.after = Filled(write.after, shelved);
  write.shelf = nullptr;
  return write;
}

absl::Status Shelve(RowWrite& write, Shelf& shelf) {
  ByteReader old_values(write.before);
  ByteReader new_values(write.after);
  ByteWriter before;
  ByteWriter after;
  ByteWriter shelved;
  shelved.Room(write.before.size() + write.after.size());
  for (const bool stays : ColumnsThatStay(*write.table)) {
    const Value old_value = ReadValue(old_values);
    const Value new_value = ReadValue(new_values);
    const bool is_new = write.before.empty() || new_value != old_value;
    if (!write.before.empty()) WriteValue(stays ? old_value : Value{kOldValue}, before);
    if (!write.after.empty())
      WriteValue(stays ? new_value : Value{is_new ? kNewValue : kOldValue}, after);
    WriteValue(stays ? Value() : old_value, shelved);
    WriteValue(stays || !is_new ? Value() : new_value, shelved);
  }
  ASSIGN_OR_RETURN(write.shelved, shelf.Put(shelved.view()));
  write.shelf = &shelf;
  // Assigning would leave each string with the room that its whole row took.
  std::string(before.view()).swap(write.before);
  std::string(after.view()).swap(write.after);
  return absl::OkStatus();
}

}  // namespace

absl::Status AddShelved(RowWrite write, Shelf& shelf, std::vector<RowWrite>& writes) {
  RETURN_IF_ERROR(Shelve(write, shelf));
  for (uint64_t copy = 1; copy < write.finding->write_count(); ++copy)
    write.copies = writes.emplace_back(write).copies_after();
  writes.push_back(std::move(write));
  return absl::OkStatus();
}

size_t WholeBytes(const WriteGroup& group) {
  size_t bytes = 0;
  for (const RowWrite* write : group.writes) {
    const size_t rows = write->kind() == RowWrite::Kind::kUpdate ? 2 : 1;
    bytes += write->before.size() + write->after.size() + rows * write->shelved.size;
  }
  return bytes;
}

absl::Status WholeGroups::Add(const WriteGroup& shelved) {
  WriteGroup& group = groups_.emplace_back();
  for (const RowWrite* write : shelved.writes) {
    ASSIGN_OR_RETURN(writes_.emplace_back(), Whole(*write));
    group.writes.push_back(&writes_.back());
  }
  for (const RowWrite& step : shelved.steps) {
    ASSIGN_OR_RETURN(group.steps.emplace_back(), Whole(step));
  }
  list_.push_back(&group);
  return absl::OkStatus();
}

}  // namespace reckon::repair
