# What differs from the defaults. docs/data.md explains every setting.
name: folder
subject: objects
min_side: 160
