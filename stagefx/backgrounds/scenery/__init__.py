"""Generated scenery: stills and seamless loops in colours that suit a costume."""
