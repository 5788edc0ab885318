gemmdock_add_pytest(include_direction FILES test_includes.py)
gemmdock_add_pytest(embedding FILES test_embed.py)
