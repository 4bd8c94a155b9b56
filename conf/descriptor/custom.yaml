name: custom
function: null  # my_file.py:my_descriptor, or module:name. From an image to a (rows, cols, d) array
color: false  # give it (H, W, 3), and not (H, W)
arguments: null  # passed on by keyword, as in {cell: 4}
