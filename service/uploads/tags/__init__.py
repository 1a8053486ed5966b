"""Reading tags, as annotation tools export them."""
