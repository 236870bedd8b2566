#include "common/source/writable_table.h"

#include <cmath>
#include <map>

namespace reckon {

void WritableColumn::SetDigits(int digits, int scale) {
  rounding.number_scale = scale;
  most = std::pow(10.0, digits - scale) - std::pow(10.0, -scale) / 2;
  least = -most;
}

void WritableColumn::SetIntegerBits(int bits, bool is_signed) {
  rounding.number_scale = 0;
  least = is_signed ? -std::ldexp(1.0, bits - 1) : 0;
  most = least + std::ldexp(1.0, bits) - 1;
}

void WritableTable::AddUniqueIndexes(const Schema& schema, TextRows rows) {
  std::map<std::string, std::vector<size_t>> indexes;
  for (const std::vector<std::string>& row : rows) {
    if (const std::optional<size_t> column = schema.Find(row[1]))
      indexes[row[0]].push_back(*column);
  }
  for (auto& [name, index] : indexes) unique.insert(std::move(index));
}

void WritableTable::AddForeignKeys(TextRows rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::string>& row = rows[i];
    if (i == 0 || row[0] != rows[i - 1][0])
      foreign_keys.push_back({row[1], row[2], row[3] == "1", row[4] == "1", row[5] == "1"});
    foreign_keys.back().child_columns.push_back(row[6]);
    foreign_keys.back().parent_columns.push_back(row[7]);
    if (row.size() < 12) continue;
    foreign_keys.back().finds_children.push_back({row[8], row[9]});
    foreign_keys.back().finds_parent.push_back({row[10], row[11]});
  }
}

}  // namespace reckon
