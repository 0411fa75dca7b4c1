"""What every layer needs: errors, number formats, paths and the stored records."""
