// Queries of the catalog that are about one scope.
#pragma once

#include <stop_token>
#include <string>

#include "common/source/catalog_reader.h"
#include "common/source/postgres/sessions.h"

namespace reckon::postgres {

// Runs each query in a short transaction of its own, so that locks do not add up. In it the search
// path is that of the scope, so two databases print their objects' names alike. What it is given
// must outlive it.
class ScopedQueries {
 public:
  ScopedQueries(Sessions& sessions, const CatalogScope& scope, const std::stop_token& stop);

  const CatalogScope& scope() const { return scope_; }

  // `select` may use the relations that scoped_queries.cc describes.
  absl::StatusOr<Result> Query(std::string_view select);

  template <typename Work>
  auto Run(Work work) {
    return sessions_.Run(stop_, [&](Connection& connection) -> decltype(work(connection)) {
      RETURN_IF_ERROR(Enter(connection));
      return work(connection);
    });
  }

 private:
  absl::Status Enter(Connection& connection) const;

  Sessions& sessions_;
  const CatalogScope& scope_;
  const std::stop_token& stop_;
  Connection::Parameters parameters_;
  // The schemas whose objects go by their bare names, as an array.
  std::string home_schemas_;
};

}  // namespace reckon::postgres
