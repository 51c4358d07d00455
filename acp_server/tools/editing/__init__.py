"""What an edit means for a text: finding its quotation, patches, placeholders and syntax. All pure."""
