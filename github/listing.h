#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/formats/json.h"
#include "github/client.h"

namespace autoscaler::github {

// Ten times what we ask for.
inline constexpr std::size_t max_page_items = 1'000;

// One of GitHub's lists, page by page, since each page is revalidated by its own ETag.
template <typename Item>
struct Listing {
  struct Page {
    std::string url;
    std::string etag;
    std::optional<Url> next;
    std::shared_ptr<const std::vector<Item>> items;
  };

  std::vector<Item> items() const {
    std::vector<Item> all;
    for (const Page& page : pages) {
      all.insert(all.end(), page.items->begin(), page.items->end());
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
  // Twice the 10,000 runners that a group may have.
  constexpr std::size_t max_pages = 200;
  constexpr std::size_t max_items = 20'000;

  Listing<Item> listing;
  std::size_t count = 0;
  for (std::optional<Url> url = call.first_page; url; url = listing.pages.back().next) {
    count += listing.pages.empty() ? 0 : listing.pages.back().items->size();
    if (listing.pages.size() == max_pages || count >= max_items) {
      co_return ApiError{
          .message = fmt::format("GitHub's list of {} is past the limit of {} pages or {} items",
                                 call.field, max_pages, max_items)};
    }
    if (std::ranges::count(listing.pages, url->str(), &Page::url) > 0) {
      co_return ApiError{
          .message = fmt::format("GitHub's list of {} links back to an earlier page", call.field)};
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
    const auto values = document->root()[call.field].items();
    if (values.size() > max_page_items) {
      co_return ApiError{
          .message = fmt::format("a page of GitHub's list of {} is past the limit of {} items",
                                 call.field, max_page_items)};
    }
    std::vector<Item> items;
    items.reserve(values.size());
    for (const json::Value value : values) {
      if (auto item = call.read(value)) {
        items.push_back(std::move(*item));
      }
    }
    listing.pages.push_back({url->str(), reply->etag, reply->next_page,
                             std::make_shared<const std::vector<Item>>(std::move(items))});
  }
  co_return listing;
}

}  // namespace autoscaler::github
