// The statements that read rows. Each runs within a transaction of the caller's.
#pragma once

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

// The columns of a layout, in its order.
struct Selection {
  std::string query;
  std::vector<FieldFormat> formats;
};

// Takes a reader's lock, which keeps the table's definition as it is until the transaction ends,
// and checks that the layout still fits.
absl::StatusOr<Table> LockAndDescribe(Connection& connection, const RowRequest& request);

Selection Select(const RowRequest& request, const Table& table);

absl::Status StreamRows(Connection& connection, const Selection& selection,
                        const Connection::Parameters& parameters, const RowConsumer& consume);

// The quickest way to read many rows: a binary COPY, which worker threads decode and consume.
absl::Status CopyRows(Connection& connection, const Selection& selection,
                      const RowConsumer& consume);

// As Database::Lookup(). After it returns false, the transaction may have failed.
absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys, const RowConsumer& consume);

}  // namespace reckon::postgres
