#include "common/source/table_view.h"

namespace reckon {

std::string TableView::RowsSql(const std::string& quoted_name) const {
  // A line break ends any comment in the user's SQL.
  const std::string query = options.query.substr(0, options.query.find_last_not_of("; \t\r\n") + 1);
  return fmt::format("{} t WHERE ({}\n)", query.empty() ? quoted_name : "(" + query + "\n)",
                     options.filter.empty() ? "1 = 1" : options.filter);
}

}  // namespace reckon
