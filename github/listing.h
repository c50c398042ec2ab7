#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/formats/json.h"
#include "github/client.h"

namespace autoscaler::github {

// One of GitHub's lists, page by page, since each page is revalidated by its own ETag.
template <typename Item>
struct Listing {
  struct Page {
    std::string url;
    std::string etag;
    std::optional<Url> next;
    std::vector<Item> items;
  };

  std::vector<Item> items() const {
    std::vector<Item> all;
    for (const Page& page : pages) {
      all.insert(all.end(), page.items.begin(), page.items.end());
    }
    return all;
  }

  std::vector<Page> pages;
};

template <typename Item>
struct ListCall {
  Owner owner;
  Url first_page;
  Urgency urgency;
  std::string_view field;                    // The array in each reply.
  std::optional<Item> (*read)(json::Value);  // Nothing leaves the item out.
};

// Follows the links to the last page. Pages of `previous` that have not changed cost no rate limit.
template <typename Item>
Task<ApiResult<Listing<Item>>> list_pages(Client* client, ListCall<Item> call,
                                          Listing<Item> previous) {
  using Page = Listing<Item>::Page;
  // Twice the 10,000 runners that a group may have; it ends a cycle of links.
  constexpr std::size_t max_pages = 200;

  Listing<Item> listing;
  for (std::optional<Url> url = call.first_page; url; url = listing.pages.back().next) {
    if (listing.pages.size() == max_pages) {
      co_return ApiError{.message = fmt::format("GitHub's list of {} does not end", call.field)};
    }
    const auto known = std::ranges::find(previous.pages, url->str(), &Page::url);
    const auto reply =
        co_await client->call(call.owner, {.url = *url,
                                           .etag = known != previous.pages.end() ? known->etag : "",
                                           .urgency = call.urgency});
    if (!reply) {
      co_return reply.error();
    }
    if (reply->not_modified) {
      listing.pages.push_back(*known);
      continue;
    }
    const auto document = json::Document::parse(reply->body);
    if (!document || !document->root()[call.field].is_array()) {
      co_return ApiError{.message = fmt::format(
                             "GitHub's reply holds no {} list; check the GitHub URL", call.field)};
    }
    Page& page = listing.pages.emplace_back(Page{url->str(), reply->etag, reply->next_page});
    for (const json::Value value : document->root()[call.field].items()) {
      if (auto item = call.read(value)) {
        page.items.push_back(std::move(*item));
      }
    }
  }
  co_return listing;
}

}  // namespace autoscaler::github
