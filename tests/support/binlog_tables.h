// Descriptions of the tables in binlog_events.h.
#pragma once

#include "common/source/mysql/stream/key_reader.h"

namespace reckon::mysql {

inline LoggedTable TableT() {
  return {{"db2", "t"}, {{"id", "int", LoggedColumn::Meaning::kSigned}, {"j", "json"}}};
}

inline LoggedTable TableK() {
  using enum LoggedColumn::Meaning;
  LoggedTable table{{"db2", "k"}};
  char name = 'a';
  for (const auto meaning : {kSigned, kUnsigned, kDecimal, kDate, kTime, kDatetime, kTimestamp,
                             kYear, kBits, kUtf8, kBytes, kEnum, kSet, kFloat, kUtf8, kOpaque})
    table.columns.push_back({.name = std::string(1, name++), .meaning = meaning});
  table.columns[11].labels = {"x", "y"};
  table.columns[12].labels = {"p", "q", "r"};
  return table;
}

// The first so many columns are the key.
inline absl::StatusOr<KeyReader> KeysOf(const LoggedTable& table, size_t key_width = 1) {
  Schema schema;
  for (const LoggedColumn& column : table.columns) schema.columns.push_back({column.name});
  for (size_t i = 0; i < key_width; ++i) schema.key.push_back(i);
  ASSIGN_OR_RETURN(const Layout layout, Layout::Make(schema, {}));
  return KeyReader::Make(table, layout);
}

}  // namespace reckon::mysql
